"""Reading the material that a council is given: files, folders, addresses, the library and tools."""
