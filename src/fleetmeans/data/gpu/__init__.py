"""Dense rows on NVIDIA GPUs. `array.py` and `names.py` import PyTorch only once they need it."""
