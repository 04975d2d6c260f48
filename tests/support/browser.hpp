// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "support/http.hpp"
#include "support/process.hpp"

namespace ibpma::test {

/// A headless Chromium, driven by WebDriver on loopback. Elements are named by XPath.
class Browser {
public:
    using Json = nlohmann::json;

    Browser() {
        Json arguments{"--headless",
                       "--disable-gpu",
                       "--disable-quic",
                       "--no-first-run",
                       "--disable-background-networking",
                       "--disable-component-update",
                       "--disable-sync",
                       "--disable-dev-shm-usage",
                       "--no-proxy-server",
                       "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1",
                       "--window-size=1280,900",
                       "--user-data-dir=" + (folder_.path() / "profile").string()};
        if (geteuid() == 0)
            arguments.push_back("--no-sandbox");
        if (!eventually([&] { return driver_.out().find("started successfully") != std::string::npos; }))
            throw std::runtime_error("chromedriver: " + driver_.out() + driver_.err());
        const Json wanted{{"goog:chromeOptions", {{"args", arguments}}},
                          {"goog:loggingPrefs", {{"browser", "ALL"}}}};
        url_ += "/" + post("", {{"capabilities", {{"alwaysMatch", wanted}}}})["sessionId"].get<std::string>();
    }
    Browser(const Browser&) = delete;
    Browser& operator=(const Browser&) = delete;
    ~Browser() { run("curl -s --noproxy '*' -X DELETE " + url_); }

    void open(const std::filesystem::path& page) const { post("/url", {{"url", "file://" + page.string()}}); }
    void click(const std::string& xpath) const { post(element(xpath) + "/click", Json::object()); }
    void type(const std::string& xpath, const std::string& keys) const {
        post(element(xpath) + "/value", {{"text", keys}});
    }

    Json evaluate(const std::string& expression) const {
        return post("/execute/sync", {{"script", "return " + expression}, {"args", Json::array()}});
    }

    /// The text of each element that a CSS selector fits.
    std::vector<std::string> texts(const std::string& selector) const {
        return evaluate("[...document.querySelectorAll(" + Json(selector).dump() +
                        ")].map(each => each.textContent)");
    }

    /// Errors of scripts, and whatever the page was refused to load.
    Json complaints() const { return post("/se/log", {{"type", "browser"}}); }

    void devtools(const std::string& command, const Json& parameters) const {
        post("/goog/cdp/execute", {{"cmd", command}, {"params", parameters}});
    }

private:
    Json post(const std::string& path, const Json& body) const {
        write_file(folder_.path() / "request", body.dump());
        const Outcome reply = run("curl -sS --fail-with-body --noproxy '*' -d @" +
                                  (folder_.path() / "request").string() + " " + url_ + path);
        if (reply.status != 0)
            throw std::runtime_error(body.dump() + ": " + reply.out + reply.err);
        return Json::parse(reply.out)["value"];
    }

    std::string element(const std::string& xpath) const {
        return "/element/" +
               post("/element", {{"using", "xpath"}, {"value", xpath}}).front().get<std::string>();
    }

    TempDir folder_;
    std::string port_ = std::to_string(free_port());
    Process driver_{"HOME=" + folder_.path().string() + " exec chromedriver --port=" + port_};
    std::string url_ = "http://127.0.0.1:" + port_ + "/session";
};

} // namespace ibpma::test
