"""The embedded runtime, which runs `local` models on this machine with llama.cpp."""
