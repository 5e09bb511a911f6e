"""Prints the least wall seconds, with their CPU seconds, in which pyarrow writes the rows of a Parquet export.

Only the call that writes is timed: not Python's start, and not reading. The rows are then in memory, in whichever
form is faster for pyarrow, and go to /dev/null.
"""

import json, sys, time
import pyarrow as pa, pyarrow.csv as csv, pyarrow.parquet as pq

path, rounds = sys.argv[1], int(sys.argv[2])
texts = [field.name for field in pq.read_schema(path) if field.type == pa.string()]
tables = [pq.read_table(path), pq.read_table(path, read_dictionary=texts)]


def cost(write, table):
    wall, cpu = time.perf_counter(), time.process_time()
    write(table, "/dev/null")
    return time.perf_counter() - wall, time.process_time() - cpu


def least(write, tables):
    first, table = min(((cost(write, table), table) for table in tables), key=lambda each: each[0])
    seconds, cpu = min([first] + [cost(write, table) for _ in range(rounds - 1)])
    return {"seconds": seconds, "cpu": cpu}


def as_in_csv(table):
    # Without its zone, which would take pyarrow longer than all the other columns together.
    microseconds = table["time"].cast(pa.timestamp("us"), safe=False)
    return table.drop_columns("total").set_column(0, "time", microseconds)


def write_parquet(table, to):
    pq.write_table(table, to, compression="snappy")


costs = {"csv": least(csv.write_csv, [as_in_csv(table) for table in tables]), "parquet": least(write_parquet, tables)}
print(json.dumps({"version": pa.__version__, "rows": tables[0].num_rows, **costs}))
