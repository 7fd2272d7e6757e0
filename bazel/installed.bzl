"""A repository for an npuc command that is already installed, which spares a workspace the build of its own."""

def _installed_npuc(ctx):
    command = ctx.path(ctx.attr.path) if ctx.attr.path else ctx.which("npuc")
    if not command or not command.exists:
        fail("there is no %s: install npuc, or correct `path`" % (ctx.attr.path or "npuc on PATH"))

    # As an input of each action, so that an upgrade compiles the models again.
    ctx.symlink(command, "npuc")
    ctx.file("BUILD", 'exports_files(["npuc"])\n')

installed_npuc = repository_rule(
    _installed_npuc,
    doc = "Gives @NAME//:npuc, for the flag --@npuc//bazel:command or a rule's `command`.",
    attrs = {"path": attr.string(doc = "The command's absolute path. The default is the first npuc on PATH.")},
    environ = ["PATH"],
    local = True,
)
