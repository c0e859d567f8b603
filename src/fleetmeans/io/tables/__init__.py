"""Files of named columns, read as Arrow tables. Importing any of these imports Arrow."""
