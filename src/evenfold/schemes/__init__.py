"""How are units dealt? By balance, by hash or by time, each written once for memory, files and Spark."""
