#include "engine/io/hub/hub_settings.h"

#include <QDir>
#include <algorithm>

#include "engine/support/error.h"
#include "engine/support/files.h"
#include "engine/support/text.h"

namespace tidemark {
namespace {

/// The first that is set and not empty.
std::string variable(std::initializer_list<const char*> names, const std::string& absent = "") {
    for (const char* name : names) {
        if (!qEnvironmentVariableIsEmpty(name)) {
            return qgetenv(name).toStdString();
        }
    }
    return absent;
}

std::filesystem::path path_variable(std::initializer_list<const char*> names,
                                    const std::filesystem::path& absent) {
    const std::string path = variable(names, absent);
    return std::filesystem::absolute(path == "~" || path.starts_with("~/")
                                         ? QDir::homePath().toStdString() + path.substr(1)
                                         : path);
}

bool is_on(std::initializer_list<const char*> names) {
    const std::string value = lower_case(variable(names));
    return value == "1" || value == "on" || value == "yes" || value == "true";
}

std::chrono::seconds timeout_of(const char* name, double absent) {
    const double seconds = parse_finite(variable({name})).value_or(absent);
    return std::chrono::seconds(static_cast<int>(std::clamp(seconds, 1.0, 3600.0)));
}

std::filesystem::path hub_home() {
    return path_variable({"HF_HOME"},
                         path_variable({"XDG_CACHE_HOME"}, "~/.cache") / "huggingface");
}

std::string find_token() {
    if (is_on({"HF_HUB_DISABLE_IMPLICIT_TOKEN"})) {
        return "";
    }
    std::string stated = variable({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"});
    const std::filesystem::path file = path_variable({"HF_TOKEN_PATH"}, hub_home() / "token");
    if (std::error_code ignored; stated.empty() && std::filesystem::exists(file, ignored)) {
        stated = within(file.string(), [&] { return read_file(file, 64 * kibibyte); });
    }
    const std::string_view token = trimmed(stated);
    if (std::ranges::any_of(token, [](unsigned char byte) { return byte <= ' ' || byte > '~'; })) {
        reject("the token in HF_TOKEN or {} holds a space or a character that no token has",
               file.string());
    }
    return std::string(token);
}

}  // namespace

HubSettings::HubSettings()
    : endpoint(variable({"HF_ENDPOINT"}, "https://huggingface.co")),
      cache(path_variable({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}, hub_home() / "hub")),
      is_offline(is_on({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"})),
      token(find_token()),
      certificates(variable({"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"})),
      http_proxy(variable({"http_proxy", "HTTP_PROXY"})),
      head_timeout(timeout_of("HF_HUB_ETAG_TIMEOUT", 10)),
      download_timeout(timeout_of("HF_HUB_DOWNLOAD_TIMEOUT", 30)) {
    endpoint.erase(endpoint.find_last_not_of('/') + 1);
    if (!endpoint.starts_with("https://") && !endpoint.starts_with("http://")) {
        reject("HF_ENDPOINT is {}, which starts with neither https:// nor http://",
               in_quotes(endpoint));
    }
}

}  // namespace tidemark
