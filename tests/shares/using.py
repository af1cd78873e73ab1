"""Does what the Use tab does before each redraw, until its work is done."""

from ..support.app import wait_for


def ready(use):
    """Return the classifier in use, once it is built."""

    def step():
        use.prepare(use.workspace.view())
        return use.classifier(use.workspace.view())

    return wait_for(step)


def coded(file, workspace):
    """Return the open file with its labels, once it is up to date."""

    def step():
        file.advance(workspace.view())
        view = workspace.view()
        return not (file.is_busy(view) or file.is_out_of_date(view)) and file.coded(view)

    return wait_for(step)


def downloaded(file, workspace, suffix, all_questions=False):
    file.want_download(suffix, all_questions)
    return wait_for(lambda: file.advance(workspace.view())).content
