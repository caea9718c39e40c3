"""The plain-maths calls: check the arguments, run the engine, label the result."""
