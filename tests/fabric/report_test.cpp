// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The page of `ibpma report`, in Chromium.
#include <regex>
#include <set>

#include "fabric/vendor_fabric.hpp"
#include "support/browser.hpp"
#include "support/sysfs_tree.hpp"

namespace ibpma::test {
namespace {

using testing::AllOf;
using testing::IsEmpty;
using testing::StartsWith;

class ReportPage : public OnFabric {
protected:
    ReportPage() {
        fabric.ibpma("check --fabric -i 10ms --state state");
        fabric.set("leaf2", 3, {{"PortCounters.SymbolErrorCounter", 300}});
        fabric.set("leaf1", 5, {{"PortCounters.PortXmitWait", UINT32_MAX}});
        fabric.console("Unlink \"host13\"");
    }

    std::string report(const std::string& words) const {
        const Outcome outcome = fabric.ibpma("report -o page.html " + words);
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        return read_file(page);
    }

    std::filesystem::path page = fabric.folder() / "page.html";
};

TEST_F(ReportPage, OpensWithTheVerdictAndAnswersToClicks) {
    report("--fabric -i 50ms --state state");
    const Browser browser;
    browser.open(page);
    EXPECT_THAT(browser.texts("h1"), ElementsAre("FAIL leaf3/2 down, and 3 more"));
    EXPECT_THAT(browser.texts("#steps > ol > li"),
                ElementsAre(StartsWith("Reseat the cable"), StartsWith("Reseat and clean"),
                            StartsWith("Look at the slow"), StartsWith("See that one subnet")));
    EXPECT_THAT(browser.texts("header p"),
                Contains(StartsWith("Note: congestion cannot be seen on 1 switch port")));
    browser.click("//*[@id='steps']//a[contains(., 'leaf2/3')]");
    EXPECT_THAT(
        browser.texts("article:target"),
        ElementsAre(AllOf(HasSubstr("symbol_error +300"), HasSubstr("0x0002c903001000a1"),
                          HasSubstr("symbol_error3000"), testing::ContainsRegex("20[0-9-]{8} [0-9:]{8}"))));
    EXPECT_THAT(browser.texts("figcaption"), Contains("symbol_error at leaf2/3"));

    EXPECT_THAT(browser.texts(".row:not(.numbers)"),
                testing::IsSupersetOf({"leaf2··2·····", "leaf3·×······"}));
    EXPECT_EQ(browser.texts(".row .found").size(), 4U);
    browser.click("//button[.='Wait']");
    EXPECT_THAT(browser.texts(".row:not(.numbers)"), Contains("leaf1····!···"));
    browser.evaluate("document.getElementById('map').scrollIntoView()");
    browser.click("//span[.='leaf1']/../i[5]");
    EXPECT_THAT(browser.texts("#chosen"),
                ElementsAre(AllOf(StartsWith("Port: leaf1/5 · Peer: spine0/3"), HasSubstr("Wait/s: stuck"))));

    browser.click("//th/button[.='Errors']");
    EXPECT_EQ(browser.texts("#rows td").at(0), "leaf2/3");
    browser.click("//th/button[.='Port']");
    browser.click("//th/button[.='Port']");
    EXPECT_EQ(browser.texts("#rows td").at(0), "spine1/8");
    browser.type("//input", "HOST7");
    EXPECT_THAT(browser.texts("#rows td:first-child"), ElementsAre("leaf1/4", "host7 mlx5_0/1"));

    browser.devtools("Emulation.setDeviceMetricsOverride",
                     {{"width", 360}, {"height", 700}, {"deviceScaleFactor", 1}, {"mobile", true}});
    EXPECT_EQ(browser.evaluate("document.documentElement.scrollWidth"), 360);
    browser.devtools("Emulation.setEmulatedMedia", {{"media", "print"}});
    EXPECT_EQ(browser.evaluate("document.getElementById('search').offsetWidth"), 0);
    EXPECT_EQ(browser.evaluate("performance.getEntriesByType('resource').length"), 0);
    EXPECT_THAT(browser.complaints(), IsEmpty());
}

TEST_F(ReportPage, AStoredCheckKeepsItsVerdictAndAStoredReadingIsJudged) {
    write_file(fabric.folder() / "before.json", fabric.ibpma("fabric --json").out);
    fabric.set("leaf0", 2, {{"PortCounters.LinkDownedCounter", 1}});
    write_file(fabric.folder() / "after.json", fabric.ibpma("fabric --json").out);
    write_file(fabric.folder() / "check.json", fabric.ibpma("check --fabric --state state --json").out);
    const std::string state = read_file(fabric.folder() / "state");
    EXPECT_THAT(report("--from check.json --state state"),
                AllOf(HasSubstr("<b>FAIL</b> leaf3/2 down, and 4 more"), HasSubstr("<svg")));
    EXPECT_EQ(read_file(fabric.folder() / "state"), state);
    EXPECT_THAT(report("--from after.json --since before.json"),
                HasSubstr("<b>FAIL</b> leaf0/2 has errors: link_downed"));
    EXPECT_THAT(
        report("--from after.json"),
        HasSubstr(
            "<b>UNKNOWN</b> one reading shows no rise of errors; give an earlier one with --since</h1>"));

    const char* unasked = "Note: this reading did not ask the subnet managers";
    EXPECT_THAT(report("--from check.json"), Not(HasSubstr(unasked)));
    EXPECT_THAT(report("--from after.json"), HasSubstr(unasked));

    const std::string last = read_file(page);
    EXPECT_EQ(fabric.ibpma("report -o page.html --from state").status, 2);
    EXPECT_EQ(read_file(page), last);
}

TEST_F(ReportPage, OtherFlagsOnlyAddToWhatAStoredCheckFound) {
    write_file(fabric.folder() / "plan.csv", "a_node,a_port,b_node,b_port\nleaf0,2,host2,mlx5_0\n");
    write_file(fabric.folder() / "alone.json", fabric.ibpma("check --fabric -i 10ms --json").out);
    const std::string state = read_file(fabric.folder() / "state");
    EXPECT_THAT(report("--from alone.json"), HasSubstr("<b>WARN</b>"));
    EXPECT_THAT(report("--from alone.json --state state"), HasSubstr("symbol_error +300"));
    EXPECT_EQ(read_file(fabric.folder() / "state"), state);

    write_file(fabric.folder() / "check.json", fabric.ibpma("check --fabric --state state --json").out);
    EXPECT_THAT(
        report("--from check.json --plan plan.csv"),
        AllOf(HasSubstr("symbol_error +300"), HasSubstr("move the cable"), Not(HasSubstr("one reading"))));

    write_file(fabric.folder() / "job.json", fabric.ibpma("check --fabric -i 10ms --nodes host1 --json").out);
    for (const auto& [words, why] : std::vector<std::pair<std::string, std::string>>{
             {"-o page.html --from job.json --plan plan.csv", "it has only some of the fabric's links"},
             {"-o page.html --from check.json --nodes host1", "it holds a verdict"},
             {"-o ./check.json --from check.json", "it would replace a file that this command reads"},
             {"-o state --fabric --state state", "it would replace a file that this command reads"}})
        EXPECT_THAT(fabric.ibpma("report " + words).err, HasSubstr(why));
}

TEST(AnonymousPage, HidesNamesThatOnlyAMessageHasAndKeepsItsOwnWords) {
    const TempDir folder;
    const auto finding = [](const std::string& port, const std::string& message) {
        return json{{"kind", "blind"}, {"severity", "unknown"}, {"port", port}, {"message", message}};
    };
    write_file(folder.path() / "check.json",
               json{{"version", 1},
                    {"time", "2026-01-01T00:00:00.000Z"},
                    {"host", "shire"},
                    {"boot_id", "1"},
                    {"fabric", true},
                    {"via", "mlx5_0/1"},
                    {"ports", json::array()},
                    {"verdict", "unknown"},
                    {"summary", "the state cannot be used: frodo/state: no"},
                    {"findings",
                     {finding("", "the state cannot be used: frodo/state: no"),
                      finding("", "the plan's line 2: '99' on 'sam's switch' is none of its 8 ports"),
                      finding("quantum-acme/1", "cable MT22NEW001 has taken the place of ELROND"),
                      finding("gpu.bree.org mlx5_0/1", "a new adapter has taken the place of gollum qib0"),
                      finding("gpu.rohan.org mlx5_0/1", "it has no adapter 'pippin' on the fabric"),
                      finding("Rack A leaf/1", "cannot open /home/merry/x; run: sudo ibpma reset")}}}
                   .dump());
    const std::string html =
        output_of(IBPMA_PROGRAM " report --anonymous -o - --from " + (folder.path() / "check.json").string());
    EXPECT_THAT(
        html,
        Not(testing::ContainsRegex("shire|frodo|sam&|acme|MT22|ELROND|gollum|bree|rohan|pippin|merry")));
    for (const char* kept :
         {"the plan&#39;s line 2: &#39;99&#39; on ", "a new adapter has", "run: sudo ibpma reset"})
        EXPECT_THAT(html, HasSubstr(kept));
    const std::regex host(R"(<span>(node-\d+) mlx5_0/1)");
    const std::set<std::string> hosts(std::sregex_token_iterator(html.begin(), html.end(), host, 1), {});
    EXPECT_EQ(hosts.size(), 2U);
}

TEST_F(ReportPage, AnAnonymousOneHasNoNameOrGuid) {
    write_file(
        fabric.folder() / "plan.csv",
        "a_node,a_port,b_node,b_port\nleaf3,2,frodo,mlx5_0\nleaf0,samwise,gollum,1\nleaf0,2,pippin,mlx5_0\n");
    const std::string words = "--fabric -i 10ms --state state --plan plan.csv";
    write_file(fabric.folder() / "check.json", fabric.ibpma("check --json " + words).out);
    const std::regex secret("leaf[0-9]|spine[0-9]|host[0-9]|2c903|frodo|samwise|gollum|pippin|>" +
                            lines_of(output_of("uname -n")).at(0) + " ");
    EXPECT_TRUE(std::regex_search(report(words), secret));
    for (const std::string& source : {words, std::string("--from check.json")}) {
        const std::string html = report("--anonymous " + source);
        std::smatch found;
        EXPECT_FALSE(std::regex_search(html, found, secret))
            << found.str() << found.suffix().str().substr(0, 60);
        EXPECT_THAT(html, testing::ContainsRegex("connect switch-[0-9]/2 to node-[0-9] mlx5_0"));
    }
}

TEST(HostPage, HasFirmwareAndSerialAndWhatADeviceSaysStaysText) {
    const SysfsTree tree;
    const std::string name = "<img src=x onerror=alert(1)>&amp;\"'{";
    tree.add_stock_port(name);
    tree.write(name + "/fw_ver", "</script><b>28.39");
    tree.write(name + "/ports/1/rate", "400 Gb/sec (4X NDR)");
    LinkFirmware{.celsius = 95}.serve(tree.path(name + "/ports/1"));
    const std::string command = IBPMA_PROGRAM " report -i 10ms --sysfs-root " + tree.root() + " -o ";
    output_of(command + tree.root() + "/page.html");
    const Browser browser;
    browser.open(tree.root() + "/page.html");
    EXPECT_THAT(browser.texts("h1"),
                ElementsAre("WARN " + name + "/1 has a module near its limit: cable_celsius"));
    for (const char* part : {"article td", "#rows td"})
        EXPECT_THAT(browser.texts(part),
                    AllOf(Contains(StartsWith("</script><b>28.39")), Contains(StartsWith("MT2231FT0001"))));
    EXPECT_THAT(browser.texts("img"), IsEmpty());
    EXPECT_THAT(browser.complaints(), IsEmpty());
    EXPECT_THAT(output_of(command + "- --anonymous"),
                AllOf(Not(HasSubstr("MT2231FT0001")), HasSubstr("cable serial-1")));
}

TEST(HostPage, ItsAdviceGoesByTheCounterAndItSaysOverWhatTimeErrorsRose) {
    const SysfsTree tree;
    tree.add_stock_port("mlx5_0");
    const std::string root = " --sysfs-root " + tree.root(), before = tree.root() + "/before.json";
    output_of(IBPMA_PROGRAM " --link --json" + root + " >" + before);
    tree.write("mlx5_0/ports/1/counters/port_xmit_discards", "9000");
    EXPECT_THAT(output_of(IBPMA_PROGRAM " report -o - -i 10ms --since " + before + root),
                AllOf(HasSubstr("this cable may be sound"), Not(HasSubstr("Reseat")),
                      testing::ContainsRegex("<td>9000, of which [0-9]+ in the last ")));
}

TEST_F(VendorFabric, AReportAsksForFirmwareAndCableOnlyWhenToldToAndOnlyAtItsFindings) {
    plant(12, LinkFirmware());
    write_file(fabric.folder() / "plan.csv", "a_node,a_port,b_node,b_port\nleaf,4,gpu2,mlx5_0\n");
    const std::string words = "report --fabric -i 10ms --plan plan.csv --timeout 100ms -o -";
    EXPECT_THAT(ibpma(words).out, Not(HasSubstr("Firmware")));
    EXPECT_FALSE(std::filesystem::exists(agent.path() / "log"));
    EXPECT_THAT(ibpma(words + " --link").out,
                AllOf(HasSubstr("<td>28.39.1002"), HasSubstr("<td>MT2231FT0001")));
    EXPECT_THAT(lines_of(read_file(agent.path() / "log")), Not(Contains(StartsWith("11 "))));
}

} // namespace
} // namespace ibpma::test
