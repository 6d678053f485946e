from mechanical_refactor_verify_utils import dedent, exec_command, git_add_and_commit, verify_mechanical_refactor


def transform(dir_root):
    exec_command("git mv NOTES.md README.md", cwd=str(dir_root))
    lines = (dir_root / "shop/orders.py").read_text().splitlines(keepends=True)
    (dir_root / "shop/fields.txt").write_text(dedent("".join(lines[-2:]), 4))
    git_add_and_commit("Copy the fields", cwd=str(dir_root))


if __name__ == "__main__":
    verify_mechanical_refactor("HEAD~1", "HEAD", transform)
