name: peers
description: Our miners beside every outside package. Those that are not installed are skipped.
datasets:
  - {use: mushroom, supports: [0.4, 0.3, 0.2]}
  - name: quest-T10I4D20K
    generate: {rows: 20000, row_length: 10, pattern_length: 4}
    supports: ["2%", "1%"]
algorithms:
  - hybrid
  - fp-growth
  - pyfim/fpgrowth
  - pyfim/eclat
  - pyfim/apriori
  - rusket/fpgrowth
  - rusket/negfin
  - mlxtend/fpgrowth
  - efficient-apriori/apriori
  - pami/FPGrowth
  - spmf/FPGrowth_itemsets
  - spmf/PrePost+
baseline: pyfim/fpgrowth
repeats: 5
limits: {time: 20s}
