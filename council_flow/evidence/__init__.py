"""What any kind of reply may need to know of a text: its words, and the messages and seats that it names."""
