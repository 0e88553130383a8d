"""`Document` and its nodes, on lxml. There, text is no node: it belongs to the element that it starts or follows."""
