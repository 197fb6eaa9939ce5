"""Predict a folder of Parquet files on a Dask cluster.

    python examples/parquet_on_dask.py MODEL INPUT_FOLDER OUTPUT_FOLDER [SCHEDULER_ADDRESS]

The files have a column `text`. Every worker needs uneven, and must reach the three folders. Without an address, the
cluster is local. Give each worker one thread and OMP_NUM_THREADS=1, as a local cluster's have.
"""

import sys

import dask.dataframe as dd
from dask.distributed import Client, get_worker


def with_predictions(rows, model_name):
    import uneven

    worker = get_worker()
    if not hasattr(worker, "uneven_model"):  # each worker loads it once
        worker.uneven_model = uneven.load(model_name)
    predictions = worker.uneven_model.predictions(rows["text"].fillna("").tolist())
    columns = predictions.to_frame().drop("id").to_pandas().set_index(rows.index)
    return rows.rename(columns={name: f"input_{name}" for name in columns}).assign(**columns)


def main(model_name, input_folder, output_folder, address=None):
    with Client(address) if address else Client(threads_per_worker=1, dashboard_address=None) as client:
        rows = dd.read_parquet(input_folder)
        sample = client.submit(with_predictions, rows.head(1, npartitions=-1), model_name).result()
        rows.map_partitions(with_predictions, model_name, meta=sample[:0]).to_parquet(output_folder, write_index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
