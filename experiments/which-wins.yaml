name: which-wins
description: Which of the classic miners wins on which data, and why. It needs Valgrind.
datasets:
  - {use: chess, supports: [0.9, 0.85]}
  - {use: mushroom, supports: [0.4, 0.3]}
  - generate:
      rows: 2000
      row_length: {from: 5, to: 30}
      pattern_length: {from: 2, to: 8}
      items: {from: 50, to: 2000}
    samples: 24
    metrics: []
algorithms: [apriori, apriori-tid, eclat, fp-growth, prepost, prepost+]
baseline: fp-growth
repeats: 4
metrics: [instructions, memory_profile]
limits: {time: 10s}
published:
  source: An essay that surveys Apriori, AprioriTID, FP-growth and PrePost+
  claim:
    - {faster: apriori-tid, than: apriori}
    - {faster: fp-growth, than: apriori}
    - {faster: prepost, than: fp-growth}
    - {faster: prepost+, than: prepost}
