"""What compiled code is built from: decorators, SIMD operations, panels and threads."""
