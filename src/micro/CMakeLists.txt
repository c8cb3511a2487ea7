# Plans for TFLite Micro: the allocator, fitted to what the runtime does with a plan.
tilewright_module(micro LIGHT USES core memory io_tflite)
