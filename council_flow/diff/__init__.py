"""Reading a spec as its reviewer does: the shape of its plan, and what a change to it does."""
