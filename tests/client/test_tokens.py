from kuntur.client.tokens import saved_tokens
from kuntur.config import load


def test_a_file_that_cannot_be_read_hides_no_other_token(tmp_path):
    (tmp_path / "a").symlink_to("/proc/self/mem")  # which even root cannot read from its start
    (tmp_path / "b").write_text("# mine\ntoken\n")
    config = load(environ={"CONDOR_CONFIG": "ONLY_ENV", "_CONDOR_SEC_TOKEN_DIRECTORY": str(tmp_path)})
    assert list(saved_tokens(config)) == ["token"]
