"""What does this value mean? Ids, numbers, dates, classes and missing values are read here, and nowhere else."""
