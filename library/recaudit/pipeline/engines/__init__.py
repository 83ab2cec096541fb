"""Where the steps of an audit run: on threads, on Spark or, in the service, as shards."""
