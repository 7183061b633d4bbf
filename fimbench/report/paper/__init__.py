"""The experimental section of a paper, from one run or several."""
