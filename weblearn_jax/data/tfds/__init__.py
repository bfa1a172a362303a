"""tensorflow-datasets, without TensorFlow: `builders` prepares sets, and `prepared` reads them."""
