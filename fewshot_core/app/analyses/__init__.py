"""Work on a session that runs only when it is asked for.

Read `trials` first, which scores methods again under changed inputs. `template_study` does that for
templates, and `advice` suggests label words and checks labels. `on_request` and `template_run` run them in
the background for a browser tab. `variants` and `teaching` are the edits that their results lead to.
"""
