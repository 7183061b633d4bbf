"""Operations on a populated tree: branch sorting, node swaps and row deletion."""
