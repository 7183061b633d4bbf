// An Eclat on tidsets with the habits of published programs: oldmine INPUT FRACTION.
// It rounds the fraction down, and writes patterns.txt in the working directory.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <iterator>
#include <map>
#include <string>
#include <vector>

using Tidsets = std::map<int, std::vector<int>>;

static long write_itemsets(FILE *output, const std::string &prefix, const Tidsets &tidsets,
                           size_t min_count) {
    long total = 0;
    for (auto first = tidsets.begin(); first != tidsets.end(); ++first) {
        const std::vector<int> &rows = first->second;
        if (rows.size() < min_count) continue;
        std::string itemset = prefix + std::to_string(first->first) + " ";
        fprintf(output, "%s#SUP: %zu\n", itemset.c_str(), rows.size());
        Tidsets extensions;
        for (auto second = std::next(first); second != tidsets.end(); ++second)
            if (second->second.size() >= min_count)
                std::set_intersection(rows.begin(), rows.end(), second->second.begin(),
                                      second->second.end(),
                                      std::back_inserter(extensions[second->first]));
        total += 1 + write_itemsets(output, itemset, extensions, min_count);
    }
    return total;
}

int main(int argc, char **argv) {
    FILE *input = argc == 3 ? fopen(argv[1], "r") : nullptr;
    if (!input) {
        fputs("usage: oldmine INPUT FRACTION\n", stderr);
        return 1;
    }
    Tidsets tidsets;
    int row_count = 0, item = 0;
    for (int character; (character = getc(input)) != EOF;) {
        if (character == ' ') tidsets[item].push_back(row_count);  // Only a space ends an item.
        if (character == '\n') row_count++;
        item = character >= '0' ? 10 * item + character - '0' : 0;
    }
    float fraction = atof(argv[2]);
    size_t min_count = std::max(1, int(fraction * row_count));

    FILE *output = fopen("patterns.txt", "w");
    fprintf(output, "OldMine 1.0, %d transactions\n", row_count);
    printf("Found %ld patterns.\n", write_itemsets(output, "", tidsets, min_count));
}
