"""From a table and its roles to the rows of a run or qrels."""
