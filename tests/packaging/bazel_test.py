"""The rules, from another workspace: through WORKSPACE on Debian's Bazel, and through MODULE.bazel on Bazel 7.

Each takes npuc by its path with an installed command, and by a git URL with the command built from source.
"""

import os
from pathlib import Path

from .support import ROOT, Downstream, refusal, run

UNOPTIMISED = "--host_copt=-O0", "--copt=-O0"


class Workspace(Downstream):
    def start(self) -> list[str | Path]:
        """Bazel, with its start-up options."""
        return ["/usr/bin/bazel-4"]

    def declare(self, path: Path | None = None, url: str = "", commit: str = "") -> None:
        source = f'local_repository(name = "npuc", path = "{path}")'
        if url:
            source = f'git_repository(name = "npuc", remote = "{url}", commit = "{commit}")'
        lines = [
            'load("@bazel_tools//tools/build_defs/repo:git.bzl", "git_repository")',
            source,
            'load("@npuc//bazel:debian.bzl", "debian_repositories")',
            "debian_repositories()",
            'load("@npuc//bazel:installed.bzl", "installed_npuc")',
            f'installed_npuc(name = "installed_npuc", path = "{self.command}")',
        ]
        (self.project / "WORKSPACE").write_text("\n".join(lines))

    def setUp(self) -> None:
        super().setUp()
        self.options = ["--experimental_repository_disable_download", "--nosandbox_debug", "--test_output=errors"]
        self.bazel = [*self.start(), "--max_idle_secs=60"]
        self.addCleanup(run, *self.bazel, "clean", "--expunge", cwd=self.project)
        # The middle of the file is in the weights.
        model = bytearray((self.project / "lstm.tflite").read_bytes())
        model[len(model) // 2 : len(model) // 2 + 200] = bytes([127] * 200)
        (self.project / "other.tflite").write_bytes(model)

    def call(self, verb: str, *arguments: str) -> str:
        return run(*self.bazel, verb, *self.options, *arguments, cwd=self.project)

    def check_rules(self) -> None:
        self.assertIn("3 tests pass", self.call("test", "//:all"))
        built = self.project / "bazel-bin"
        self.check_firmware(built / "firmware")
        expected = self.compile_by_hand("lstm.tflite", "--accelerator-config=ethos-u85-256", "--optimise=Size")
        self.assertEqual((built / "small.npuc/lstm_vela.tflite").read_bytes(), expected)

    def test_path_with_an_installed_command(self) -> None:
        self.declare(path=self.clone())
        self.options.append("--@npuc//bazel:command=@installed_npuc//:npuc")
        self.check_rules()
        self.shrink_the_board()
        self.check_rules()
        self.assertIn("the models differ", refusal(*self.bazel, "test", *self.options, ":wrong_test", cwd=self.project))

        self.command.write_text("#!/bin/sh\necho an upgraded command\nexit 1\n")
        self.assertIn("an upgraded command", refusal(*self.bazel, "build", *self.options, ":small", cwd=self.project))

    def test_git_from_source(self) -> None:
        clone = self.clone()
        self.declare(url=f"file://{clone}", commit=run("git", "rev-parse", "HEAD", cwd=clone).strip())
        self.options += UNOPTIMISED
        self.check_rules()
        self.call("build", ":own_command")


class Module(Workspace):
    """NPUC_BAZEL_7 is the prefix of conda-forge's Bazel."""

    def start(self) -> list[str | Path]:
        prefix = Path(os.environ["NPUC_BAZEL_7"])
        bazel, registry = prefix / "bin/bazel-real", self.scratch / "registry"
        run(ROOT / "bazel/local_registry.sh", registry, bazel)
        self.options += [f"--registry=file://{registry}", "--lockfile_mode=off"]
        # Its helper programs find their libraries only from an output root inside its prefix.
        return [bazel, f"--server_javabase={prefix}/lib/jvm", f"--output_user_root={prefix}/share/bazel"]

    def declare(self, path: Path | None = None, url: str = "", commit: str = "") -> None:
        source = f'local_path_override(module_name = "npuc", path = "{path}")'
        if url:
            source = f'git_override(module_name = "npuc", remote = "{url}", commit = "{commit}")'
        lines = [
            'bazel_dep(name = "rules_cc", version = "0.2.14")',
            'bazel_dep(name = "npuc")',
            source,
            'installed_npuc = use_repo_rule("@npuc//bazel:installed.bzl", "installed_npuc")',
            'installed_npuc(name = "installed_npuc")',
        ]
        self.options.append(f"--repo_env=PATH={self.command.parent}:/usr/bin")
        (self.project / "MODULE.bazel").write_text("\n".join(lines))
        (self.project / "WORKSPACE.bzlmod").touch()
