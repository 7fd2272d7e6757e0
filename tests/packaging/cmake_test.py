"""The .deb, the tarball and a git URL, as a CMake project uses them."""

import shutil
from pathlib import Path

from .support import ROOT, Downstream, package, refusal, replace_in, run


class CMake(Downstream):
    folder_name = "a folder with spaces"

    def configuration(self, *options: str) -> list[str | Path]:
        self.build = self.scratch / "build"
        return ["cmake", "-S", self.project, "-B", self.build, f"-DCMAKE_PREFIX_PATH={self.prefix}", *options]

    def hiding(self, kind: str) -> list[str]:
        """Options that keep the host's files of this kind from CMake's searches."""
        return [f"-DCMAKE_FIND_ROOT_PATH={self.project}", f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY"]

    def make(self, target: str) -> str:
        return run("cmake", "--build", self.build, "--target", target)

    def check_host_build(self, *options: str) -> None:
        """The model is compiled at first and when an input changes, and at no other time."""
        run(*self.configuration(*options))
        self.assertIn("Compiling the model lstm", self.make("firmware"))
        self.check_firmware(self.build / "firmware")
        self.assertNotIn("Compiling the model", self.make("firmware"))
        self.shrink_the_board()
        self.make("firmware")
        self.check_firmware(self.build / "firmware")
        self.command.touch()
        self.assertIn("Compiling the model lstm", self.make("firmware"))

    def check_cross_build(self, *options: str) -> None:
        run(*self.configuration("--toolchain", str(self.project / "cortex-m55.cmake"), *options))
        self.make("lstm")
        self.assertIn("elf32-littlearm", run("arm-none-eabi-objdump", "-f", self.build / "liblstm.a"))
        self.assertIn(self.lstm_by_hand(), (self.build / "liblstm.a").read_bytes())


class WithBuiltCommand(CMake):
    def test_deb(self) -> None:
        root = self.scratch / "root"
        (root / "var/lib/dpkg").mkdir(parents=True)
        dpkg = "dpkg", f"--root={root}", f"--log={self.scratch}/dpkg.log", "--force-not-root", "--force-bad-path"
        run(*dpkg, "--install", package("*.deb"))
        run("diff", "--recursive", self.prefix, root / "usr")
        self.prefix = root / "usr"
        self.command = self.prefix / "bin/npuc"
        version = run("dpkg-deb", "--field", package("*.deb"), "Version")
        self.assertEqual(run(self.command, "--version"), f"npuc {version}")
        self.check_host_build("-GUnix Makefiles", "-DCOMPONENTS=COMPONENTS;headers")
        run(*dpkg, "--remove", "npuc")
        self.assertFalse(self.prefix.exists())

    def test_tarball(self) -> None:
        self.check_host_build("-GNinja")

    def test_tarball_for_a_microcontroller(self) -> None:
        self.check_cross_build(*self.hiding("PACKAGE"), f"-Dnpuc_DIR={self.prefix}/share/cmake/npuc")

    def test_tarball_has_every_header(self) -> None:
        run("diff", "--recursive", "--exclude=BUILD", ROOT / "include", self.prefix / "include")

    def test_git_with_a_built_command(self) -> None:
        self.check_host_build(f"-DURL=file://{self.clone()}", f"-DNPUC_EXECUTABLE={self.command}")

    def test_names_and_flags(self) -> None:
        (self.project / "lstm.tflite").rename(self.project / "key word.v2.tflite")
        (self.project / "CMakeLists.txt").write_text(
            """cmake_minimum_required(VERSION 3.21)
            project(names CXX)
            find_package(npuc REQUIRED)
            find_package(npuc REQUIRED)
            npuc_add_model(wake-word MODEL "key word.v2.tflite" FLAGS --optimise Size)
            npuc_add_model(other MODEL "key word.v2.tflite" C_NAME net COMMAND ../unpacked/bin/npuc)
            add_custom_target(copy ALL cmake -E copy $<TARGET_PROPERTY:wake-word,NPUC_COMPILED_MODEL> copy VERBATIM)
            add_dependencies(copy wake-word)"""
        )
        run(*self.configuration())
        self.make("all")
        expected = self.compile_by_hand("key word.v2.tflite", "--optimise=Size")
        self.assertEqual((self.build / "copy").read_bytes(), expected)
        self.assertEqual({file.name for file in self.build.glob("*.npuc/*.h")}, {"wake_word_model.h", "net_model.h"})

    def test_a_float_model(self) -> None:
        with (self.project / "CMakeLists.txt").open("a") as file:
            file.write("npuc_add_model(real MODEL float_model.tflite CALIBRATION samples.npy ACTIVATIONS int16)\n")
        run(*self.configuration())
        self.make("real")
        expected = self.compile_by_hand("float_model.tflite", "--calibration=samples.npy", "--activations=int16")
        self.assertEqual((self.build / "real.npuc/float_model_vela.tflite").read_bytes(), expected)
        (self.project / "samples.npy").touch()
        self.assertIn("Compiling the model real", self.make("real"))

    def test_mistakes(self) -> None:
        cases = {
            "npuc_add_model(a lstm.tflite)": "'lstm.tflite' is no keyword",
            "npuc_add_model(a)": "needs MODEL",
            "npuc_add_model(a MODEL lstm.tflite MEMORY_MODE ${unset})": "MEMORY_MODE has no value",
            "npuc_add_model(a MODEL lstm.tflite C_NAME 2-a)": "C_NAME is '2-a'",
            "find_package(npuc 99 REQUIRED)": 'requested version "99"',
            "find_package(npuc REQUIRED COMPONENTS heders)": "no component 'heders'",
        }
        original = (self.project / "CMakeLists.txt").read_text()
        for line, message in cases.items():
            with self.subTest(line):
                (self.project / "CMakeLists.txt").write_text(original + line + "\n")
                self.assertIn(message, refusal(*self.configuration()))

    def test_a_refused_model_stops_the_build(self) -> None:
        replace_in(self.project / "CMakeLists.txt", "ethos-u55-128", "ethos-u55-100")
        run(*self.configuration())
        self.assertRegex(refusal("cmake", "--build", self.build), "npuc: .*ethos-u55-100")

    def test_models_need_no_boost(self) -> None:
        run(*self.configuration(*self.hiding("INCLUDE")))
        self.make("firmware")

    def test_the_library_takes_the_projects_dependencies(self) -> None:
        configuration = self.configuration(*self.hiding("INCLUDE"), "-DCOMPONENTS=COMPONENTS;headers")
        self.assertIn("needs Boost, fmt", refusal(*configuration))
        names = "Boost::headers", "fmt::fmt-header-only", "flatbuffers::flatbuffers"
        targets = "".join(f"add_library({name} INTERFACE IMPORTED)\n" for name in names)
        replace_in(self.project / "CMakeLists.txt", "if(URL)", targets + "if(URL)")
        run(*configuration)


class FromSource(CMake):
    """Each compiles all of npuc, so without optimisation."""

    def test_git_for_a_microcontroller(self) -> None:
        self.check_cross_build("-GNinja", f"-DURL=file://{self.clone()}", "-DNPUC_HOST_OPTIONS=-DCMAKE_BUILD_TYPE=None")
        self.assertNotIn("Compiling the model", self.make("lstm"))

        # That inner build is the one that npuc has as the top project.
        shutil.rmtree(self.prefix)
        run("cmake", "--install", self.build / "_deps/npuc-build/host", "--prefix", self.prefix)
        shutil.rmtree(self.build)
        self.check_host_build()

    def test_own_command_from_the_tarball(self) -> None:
        with (self.project / "CMakeLists.txt").open("a") as file:
            file.write("npuc_add_model(own MODEL lstm.tflite COMMAND own_command)\n")
        run(*self.configuration("-GNinja", "-DCOMPONENTS=COMPONENTS;prebuilt"))
        self.make("own")
        self.assertEqual((self.build / "own.npuc/lstm_vela.tflite").read_bytes(), self.compile_by_hand("lstm.tflite"))

    def test_a_vendors_toolchain_from_the_tarball(self) -> None:
        shutil.rmtree(self.project)
        shutil.copytree(ROOT / "examples/acme", self.project)
        run(*self.configuration("-GNinja"))
        self.make("all")
        run("ctest", "--test-dir", self.build, "--no-tests=error", "--output-on-failure")
        (self.project / "channel_shuffle.cpp").touch()
        self.assertEqual(self.make("all").count("Building CXX object"), 1)
