"""The JSON form of records and of the values in them."""
