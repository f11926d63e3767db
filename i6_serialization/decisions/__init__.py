"""What a researcher has decided with ``accept``: the file ``hashes.accepted``, and the job ids that follow from it."""
