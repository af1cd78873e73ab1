"""Serves one classifier over HTTP, with no page and no database, as Hugging Face's clients expect.

Read in this order:
server.py     binds the address and runs uvicorn
routes.py     the routes
admission.py  the token, and how much may wait
protocol.py   the forms of requests and replies
batching.py   the queues in front of the classifier
metrics.py    what /metrics reports
limits.py     the limits, and the form of an error
"""
