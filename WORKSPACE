workspace(name = "npuc")

load("//bazel:debian.bzl", "debian_repositories")

debian_repositories()
