"""Task sets: suite files, benchmark JSONL, and Harbor or Terminal-Bench folders."""
