"""Usage: python mine_with_spark.py THREADS HEAP_MIB SUPPORT OUTPUT_KIND INPUT OUTPUT

All work on rows runs in the JVM. The reported time covers FP-growth, from rows that Spark has
cached to itemsets that it has cached, or to their counts by length.
"""

import os
import shutil
import sys
from pathlib import Path
from time import perf_counter
from typing import Any

from pyspark.ml.fpm import FPGrowth
from pyspark.sql import SparkSession
from pyspark.sql import functions as sql


def start_session(threads: str, heap_mib: str) -> Any:
    """Start Spark in local mode, listening only on the loopback interface."""
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_DIRS": str(Path.cwd())}
    java_options = f"-XX:ActiveProcessorCount={threads} -XX:-UsePerfData -Djava.io.tmpdir=."
    settings = {
        "spark.master": f"local[{threads}]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": f"{heap_mib}m",
        "spark.driver.extraJavaOptions": java_options,
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.sql.shuffle.partitions": threads,
    }
    return SparkSession.builder.config(map=settings).getOrCreate()


def cache_rows(lines: Any) -> Any:
    rows = lines.select(sql.split("value", " ").cast("array<int>").alias("items")).cache()
    rows.count()
    return rows


def mine_itemsets(rows: Any, support: float, threads: int, output_kind: str) -> Any:
    itemsets = FPGrowth(minSupport=support, numPartitions=threads).fit(rows).freqItemsets
    if output_kind == "count":
        return dict(itemsets.groupBy(sql.size("items")).count().collect())
    itemsets.cache().count()
    return itemsets


def write_itemsets(itemsets: Any, output_path: Path) -> None:
    items = sql.array_join(sql.col("items").cast("array<string>"), " ")
    parts_directory = output_path.with_name("parts")
    lines = itemsets.select(sql.concat(items, sql.lit(" ("), "freq", sql.lit(")")))
    lines.write.text(str(parts_directory))
    with output_path.open("wb") as output:
        for path in parts_directory.glob("part-*"):
            with path.open("rb") as part:
                shutil.copyfileobj(part, output)


def main(threads: str, heap_mib: str, support: str, kind: str, input: str, output: str) -> None:
    session = start_session(threads, heap_mib)
    # The JVM loads classes and generates code during the first query.
    sample = session.range(2).select(sql.lit("0 1").alias("value"))
    mine_itemsets(cache_rows(sample), 0.5, int(threads), kind)

    rows = cache_rows(session.read.text(input))
    start = perf_counter()
    result = mine_itemsets(rows, float(support), int(threads), kind)
    print(f"fimbench: seconds={perf_counter() - start:.6f}")
    if kind == "count":  # The total, and then the number of each length from 0.
        counts = [result.get(length, 0) for length in range(max(result, default=0) + 1)]
        Path(output).write_text("".join(f"{count}\n" for count in [sum(counts), *counts]))
    else:
        write_itemsets(result, Path(output))

    # Waiting for the JVM adds its CPU time and peak memory to this process's resource usage.
    jvm_process = session.sparkContext._gateway.proc
    session.stop()
    jvm_process.communicate()


if __name__ == "__main__":
    main(*sys.argv[1:])
