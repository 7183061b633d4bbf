from fimbench.cli.main import main

main()
