"""Association rules from frequent itemsets (Agrawal and Srikant, 1994)."""
