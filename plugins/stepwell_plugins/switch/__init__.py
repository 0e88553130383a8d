"""Enfocus Switch: legacy scripts and their packages."""

REFUSED_CLASSES = {
    "DataSource": "ODBC (DataSource) is not supported; query the database from a Python or Java step",
    "Statement": "ODBC (Statement) is not supported; query the database from a Python or Java step",
    "SOAP": "the SOAP class is not supported; post the envelope with HTTP",
}
