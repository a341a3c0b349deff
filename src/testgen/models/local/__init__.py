"""The embedded model: fetch weights, convert them once, and run llama.cpp in this process."""
