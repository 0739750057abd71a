"""One person judges a pool: the server's judging page, on a store that lies beside the file of labels."""
