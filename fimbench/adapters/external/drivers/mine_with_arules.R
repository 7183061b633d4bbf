# Usage: Rscript mine_with_arules.R ALGORITHM TARGET CONFIDENCE SUPPORT MAX_LENGTH KIND INPUT OUTPUT
# The reported time covers one call of arules, from and to its own sparse matrices.
suppressPackageStartupMessages(library(arules))
arguments <- as.list(commandArgs(trailingOnly = TRUE))
names(arguments) <- c(
  "algorithm", "target", "confidence", "support", "max_length", "kind", "input", "output"
)

to_transactions <- function(items, row_lengths) {
  item_count <- max(items, 0L) + 1L
  # SUPPORT allows for one appended empty row, which keeps it below 1.
  offsets <- c(0L, cumsum(c(row_lengths, 0L)))
  matrix <- new("ngCMatrix", i = items, p = offsets, Dim = c(item_count, length(offsets) - 1L))
  labels <- data.frame(labels = as.character(seq_len(item_count) - 1L))
  new("transactions", data = matrix, itemInfo = labels)
}

mine_itemsets <- function(transactions, support) {
  parameter <- list(
    support = support, target = arguments$target, maxlen = as.integer(arguments$max_length)
  )
  if (arguments$algorithm == "apriori") parameter$maxtime <- 0 # The default truncates after 5 s.
  if (arguments$target == "rules") {
    parameter$confidence <- as.numeric(arguments$confidence)
    parameter$minlen <- 2L # No empty antecedent.
    parameter$maxlen <- max(parameter$maxlen, 2L) # arules rejects a maxlen below minlen.
  }
  mine <- match.fun(arguments$algorithm)
  # arules warns whenever an itemset reaches maxlen.
  suppressWarnings(mine(transactions, parameter = parameter, control = list(verbose = FALSE)))
}

# Write each column of `matrix` as a line of items, followed by its element of `suffixes`.
write_lines <- function(matrix, suffixes, labels, path) {
  line_ends <- matrix@p[-1] + seq_along(suffixes)
  tokens <- character(length(matrix@i) + length(suffixes))
  tokens[line_ends] <- suffixes
  tokens[-line_ends] <- paste0(labels, " ")[matrix@i + 1L]
  writeLines(tokens, path, sep = "", useBytes = TRUE)
}

# Write lines such as "1 2 3 (100)". Each distinct item and count is formatted only once.
write_itemsets <- function(itemsets, labels, path) {
  counts <- quality(itemsets)$count
  distinct_counts <- unique(counts)
  suffixes <- sprintf("(%d)\n", distinct_counts)[match(counts, distinct_counts)]
  write_lines(itemsets@items@data, suffixes, labels, path)
}

# Write lines such as "1 2 => 3 (6, 0.75)". Each consequent is one item.
write_rules <- function(rules, labels, path) {
  if (arguments$max_length == "1") rules <- rules[0]
  consequents <- labels[rules@rhs@data@i + 1L]
  measures <- quality(rules)
  suffixes <- sprintf("=> %s (%d, %.15g)\n", consequents, measures$count, measures$confidence)
  write_lines(rules@lhs@data, suffixes, labels, path)
}

transactions <- to_transactions(
  scan(arguments$input, integer(), quiet = TRUE), as.integer(count.fields(arguments$input))
)
# R loads code and resolves methods on the first call.
invisible(mine_itemsets(to_transactions(c(0L, 1L, 0L), c(2L, 1L)), 0.1))
start <- Sys.time()
itemsets <- mine_itemsets(transactions, as.numeric(arguments$support))
cat(sprintf("fimbench: seconds=%.6f\n", as.numeric(Sys.time() - start, units = "secs")))

if (arguments$kind == "count") {
  # The total, and then the number of each length from 0.
  counts <- c(length(itemsets), 0L, tabulate(diff(itemsets@items@data@p)))
  writeLines(sprintf("%d", counts), arguments$output)
} else if (arguments$target == "rules") {
  write_rules(itemsets, itemLabels(transactions), arguments$output)
} else {
  write_itemsets(itemsets, itemLabels(transactions), arguments$output)
}
