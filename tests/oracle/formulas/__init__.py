"""The op table in NumPy and PyTorch, in a module for each file of engine/src/cases/ops/.

A module's FORMULAS take their inputs widened to 64 bits. Its ON_STORED take them as they are stored.
The cases in its FOR_JAVASCRIPT are also written as JSON, the result and then the inputs, for the web tests.
"""
