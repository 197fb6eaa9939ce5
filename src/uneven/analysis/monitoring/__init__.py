"""A model after its launch: has the traffic changed, and does the error bound still hold?"""
