"""The HTML page on a job.

It takes the models of ``formats``, draws them with their own plots, and fills a template.
"""
