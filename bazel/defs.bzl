"""Rules that compile models with npuc, and test the results. docs/building.md shows them in use."""

load("@rules_cc//cc:defs.bzl", "cc_library")

NpucModelInfo = provider(
    "A model that npuc has compiled.",
    fields = {
        "original": "The file that it must agree with: the source, or what quantising made of it.",
        "tolerance": "The --tolerance that it was compiled with.",
    },
)

_COMMAND = attr.label(
    doc = "The command to run. The default follows the flag --@npuc//bazel:command.",
    default = Label("//bazel:command"),
    allow_files = True,
    executable = True,
    cfg = "exec",
)

# Each is the command's flag of the same name.
_SETTINGS = ["accelerator_config", "system_config", "memory_mode", "activations", "c_name"]

def _npuc_model(ctx):
    source = ctx.file.src
    folder = ctx.label.name + ".npuc/"
    stem = folder + source.basename.rsplit(".", 1)[0]
    compiled = ctx.actions.declare_file(stem + "_vela.tflite")
    header, code, quantised = [], [], []
    if ctx.files.calibration:
        quantised = [ctx.actions.declare_file("%s_%s.tflite" % (stem, ctx.attr.activations or "int8"))]
    if [flag for flag in ctx.attr.flags if flag.startswith("--activations")]:
        fail("--activations decides a file's name: give it as the attribute `activations`")

    args = ctx.actions.args().add(source)
    for setting in _SETTINGS:
        if getattr(ctx.attr, setting):
            args.add("--" + setting.replace("_", "-"), getattr(ctx.attr, setting))
    args.add("--tolerance", ctx.attr.tolerance)
    args.add_all(ctx.files.configs, before_each = "--config")
    args.add_all(ctx.files.calibration, before_each = "--calibration")
    args.add_all(ctx.attr.flags)
    args.add("--output-dir", compiled.dirname)
    if ctx.attr.c_name:
        args.add("--emit-c")
        header = [ctx.actions.declare_file(folder + ctx.attr.c_name + "_model.h")]
        code = [ctx.actions.declare_file(folder + ctx.attr.c_name + "_model.cc")]

    ctx.actions.run(
        executable = ctx.executable.command,
        arguments = [args],
        inputs = [source] + ctx.files.configs + ctx.files.calibration,
        outputs = [compiled] + header + code + quantised,
        mnemonic = "Npuc",
        progress_message = "Compiling the model " + source.short_path,
    )
    return [
        DefaultInfo(files = depset([compiled]), runfiles = ctx.runfiles([compiled])),
        OutputGroupInfo(hdrs = header, srcs = code),
        NpucModelInfo(original = quantised[0] if quantised else source, tolerance = ctx.attr.tolerance),
    ]

npuc_model = rule(
    _npuc_model,
    doc = "Compiles a model. The target's file is NAME.npuc/STEM_vela.tflite.",
    attrs = dict(
        {setting: attr.string() for setting in _SETTINGS},
        src = attr.label(allow_single_file = True, mandatory = True, doc = "A .tflite or .tosa file."),
        configs = attr.label_list(allow_files = True, doc = "Files for --config."),
        calibration = attr.label_list(allow_files = True, doc = "Files for --calibration, if the model is float."),
        tolerance = attr.int(doc = "The value of --tolerance, which npuc_verify_test then uses too."),
        flags = attr.string_list(doc = "Further arguments."),
        command = _COMMAND,
    ),
)

def npuc_cc_model(name, c_name = None, **kwargs):
    """A compiled model as a cc_library, whose header is "C_NAME_model.h". NAME.model is its npuc_model.

    Args:
      name: The library's name.
      c_name: The value of --c-name. The default is `name`, with `_` for what C does not allow.
      **kwargs: The attributes of npuc_model.
    """
    common = {key: kwargs[key] for key in ["tags", "target_compatible_with", "testonly", "visibility"] if key in kwargs}
    model = name + ".model"
    npuc_model(name = model, c_name = c_name or "".join([c if c.isalnum() else "_" for c in name.elems()]), **kwargs)
    for group in ["hdrs", "srcs"]:
        native.filegroup(name = name + "." + group, srcs = [model], output_group = group, **common)
    cc_library(
        name = name,
        srcs = [name + ".srcs"],
        hdrs = [name + ".hdrs"],
        includes = [model + ".npuc"],
        **common
    )

def _quoted(word):
    return "'" + word.replace("'", "'\\''") + "'"

def _npuc_verify_test(ctx):
    original, tolerance = ctx.file.original, 0
    if NpucModelInfo in ctx.attr.model:
        original = original or ctx.attr.model[NpucModelInfo].original
        tolerance = ctx.attr.model[NpucModelInfo].tolerance
    if not original:
        fail("%s is not an npuc_model: name one (NAME.model for an npuc_cc_model), or give `original`" % ctx.attr.model.label)

    command = ctx.executable.command
    words = ["./" + command.short_path, "verify", original.short_path, ctx.file.model.short_path]
    words += ["--tolerance", str(tolerance)] + ctx.attr.flags
    if ctx.files.inputs:
        words += ["--input"] + [file.short_path for file in ctx.files.inputs]
    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    ctx.actions.write(script, '#!/bin/sh\nexec %s "$@"\n' % " ".join([_quoted(w) for w in words]), is_executable = True)

    runfiles = ctx.runfiles([command, original, ctx.file.model] + ctx.files.inputs)
    return [DefaultInfo(executable = script, runfiles = runfiles.merge(ctx.attr.command[DefaultInfo].default_runfiles))]

npuc_verify_test = rule(
    _npuc_verify_test,
    doc = "Runs `npuc verify`: passes if the compiled model, in simulation, computes what its original does.",
    test = True,
    attrs = {
        "command": _COMMAND,
        "flags": attr.string_list(doc = "Further arguments, such as --invocations=10."),
        "inputs": attr.label_list(allow_files = True, doc = "Files for --input, in place of seeded values."),
        "model": attr.label(allow_single_file = True, mandatory = True, doc = "An npuc_model, or a compiled file."),
        "original": attr.label(allow_single_file = True, doc = "The model to compare with. An npuc_model knows its own."),
    },
)
