/* Resolving an address connects to nothing. */
#include "runtime/remote/s3_address.h"
#include "tests/unit/testing.h"

static const S3Settings plain = {.access_key = "key", .secret_key = "secret", .uses_tls = true};

static void test_where_a_bucket_is(void **state) {
    const struct {
        const char *uri;
        const char *endpoint;
        const char *region;
        bool uses_path_style;
        const char *url; /* NULL if it is refused. */
    } cases[] = {
        {"s3://b", NULL, NULL, false, "https://b.s3.us-east-1.amazonaws.com"},
        {"S3A://b/x", NULL, "cn-north-1", false, "https://b.s3.cn-north-1.amazonaws.com.cn"},
        {"s3p://b.c", NULL, "eu-west-1", false, "https://s3.eu-west-1.amazonaws.com/b.c"},
        {"s3://b", "store.example/", NULL, false, "https://b.store.example"},
        {"s3://b", "http://store.example:81/s3/", NULL, true, "http://store.example:81/s3/b"},
        {"s3://b", "http://minio:9000", NULL, false, "http://minio:9000/b"},
        {"s3://b", "http://127.0.0.1:9000", NULL, false, "http://127.0.0.1:9000/b"},
        {"s3://b", "http://[::1]:9000", NULL, false, "http://[::1]:9000/b"},
        {"s3://b", "ftp://store.example"},
        {"s3://b", "https://me:secret@store.example"},
        {"s3://b", "https://store.example/?a"},
        {"s3://b", NULL, "store.example/"},
        {"s3://b/x/../y"},
        {"s3:///x"},
        {"s3://b?/x"},
    };
    clearenv();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        S3Settings settings = plain;
        settings.endpoint = cases[i].endpoint;
        settings.region = cases[i].region;
        settings.uses_path_style = cases[i].uses_path_style;
        Arena arena = {0};
        S3Address address;
        Error error = {0};
        assert_true(s3_is_uri(cases[i].uri));
        const bool succeeded =
            s3_address_resolve(&arena, &settings, cases[i].uri, &address, &error);
        assert_string_equal(succeeded ? address.bucket_url : "",
                            cases[i].url == NULL ? "" : cases[i].url);
        arena_free(&arena);
    }
}

static void test_settings_win_over_the_environment(void **state) {
    clearenv();
    setenv("AWS_ACCESS_KEY_ID", "other key", 1);
    setenv("AWS_SECRET_ACCESS_KEY", "other secret", 1);
    setenv("AWS_SESSION_TOKEN", "token", 1);
    setenv("AWS_DEFAULT_REGION", "second", 1);
    setenv("AWS_REGION", "first", 1);
    setenv("AWS_ENDPOINT_URL", "http://second", 1);
    setenv("AWS_ENDPOINT_URL_S3", "http://first", 1);
    Arena arena = {0};
    S3Address address;
    Error error = {0};
    ASSERT_OK(s3_address_resolve(&arena, &(S3Settings){0}, "s3://b//x/y/", &address, &error));
    assert_string_equal(address.prefix, "x/y/");
    assert_string_equal(address.bucket_url, "http://first/b");
    assert_string_equal(address.http.signing, "aws:amz:first:s3");
    assert_string_equal(address.login.session_token, "token");

    ASSERT_OK(s3_address_resolve(&arena, &plain, "s3://b", &address, &error));
    assert_string_equal(address.login.secret_key, "secret");
    assert_null(address.login.session_token);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_where_a_bucket_is),
        cmocka_unit_test(test_settings_win_over_the_environment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
