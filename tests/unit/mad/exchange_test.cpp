// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The window, retries, and replies that are late, repeated, out of order or wrong.
#include <random>

#include "fake_fabric.hpp"

namespace ibpma::test {
namespace {

class MadExchange : public FakeFabric {
protected:
    /// The request's number travels in its modifier, which a reply repeats.
    void submit(std::uint16_t lid, unsigned management_class = IB_PERFORMANCE_CLASS, bool vital = false) {
        mad::Packet packet = mad::get_request(management_class, IB_GSI_PORT_COUNTERS);
        const size_t number = results.size();
        packet.set(mad::kModifier, number);
        results.emplace_back();
        const auto done = [this, number](const mad::Reply& reply) {
            const bool own = reply.packet.get(mad::kModifier) == number;
            results[number] += !reply.ok() ? reply.reason : own ? "ok" : "another's reply";
        };
        exchange.submit({lid}, {packet, done, vital});
    }

    std::string ask() {
        submit(7);
        exchange.run();
        return results.back();
    }

    static mad::Packet redirection(const mad::Packet& request, unsigned lid) {
        mad::Packet reply = reply_to(request, 2);
        std::uint8_t* info = reply.bytes.data() + IB_PC_DATA_OFFS;
        mad_set_field(info, 0, IB_CPI_REDIRECT_LID_F, lid);
        mad_set_field(info, 0, IB_CPI_REDIRECT_SL_F, 3);
        mad_set_field(info, 0, IB_CPI_REDIRECT_QP_F, 0x123456);
        mad_set_field(info, 0, IB_CPI_REDIRECT_QKEY_F, 0xabcdef01);
        mad_set_field(info, 0, IB_CPI_REDIRECT_PKEY_F, 0x8002);
        return reply;
    }

    mad::Exchange exchange = open({.timeout = 3s, .window = 16});
    std::vector<std::string> results;
};

TEST_F(MadExchange, KeepsToTheWindowAndSparesOneAgentAndVl15) {
    network = [&](const Sent& request) { deliver(reply_to(request.packet)); };
    const auto peak = [&](std::uint16_t lids, unsigned management_class) {
        most_in_flight = 0;
        for (unsigned i = 0; i < 100; ++i)
            submit(1 + i % lids, management_class);
        exchange.run();
        return most_in_flight;
    };
    EXPECT_EQ(peak(50, IB_PERFORMANCE_CLASS), 16U);
    EXPECT_EQ(peak(1, IB_PERFORMANCE_CLASS), 8U);
    EXPECT_EQ(peak(50, IB_SMI_CLASS), 8U);
    EXPECT_EQ(peak(1, IB_SMI_CLASS), 2U);
    EXPECT_EQ(results, std::vector<std::string>(400, "ok"));
}

TEST_F(MadExchange, WhileThereAreOtherAgentsToAskEachHasTwoRequests) {
    network = [&](const Sent& request) { deliver(reply_to(request.packet)); };
    std::uint16_t lid = 0;
    exchange.run({.feed = [&] {
        ++lid;
        for (int count = 0; count < 20; ++count)
            submit(lid);
        return lid < 9;
    }});
    for (size_t index = 0; index < 16; ++index)
        EXPECT_EQ(sent[index].to.lid, 1 + index / 2);
    EXPECT_EQ(results, std::vector<std::string>(180, "ok"));
}

TEST_F(MadExchange, TheLastAgentsHaveTheWholeWindow) {
    exchange.run({.feed = [&] {
        if (!results.empty())
            return false;
        for (int count = 0; count < 8; ++count)
            submit(7);
        return true;
    }});
    EXPECT_EQ(std::pair(results, elapsed()),
              std::pair(std::vector<std::string>(8, "no answer"), Clock::duration(3s)));
}

TEST_F(MadExchange, AWatcherHearsOfWorkThatOnlyWaitsAndOfItsEnd) {
    std::vector<std::string_view> heard;
    {
        mad::Exchange watched = open({}, [&](const Stage& stage) { heard.push_back(stage.doing); });
        watched.stage = {"Waiting"};
        watched.submit({7}, {mad::get_request(IB_PERFORMANCE_CLASS, 1), [](const mad::Reply&) {}});
        watched.run();
    }
    EXPECT_EQ(std::pair(std::ranges::count(heard, "Waiting"), heard.back()),
              std::pair(21L, std::string_view()));
}

TEST_F(MadExchange, SilenceCostsOneTimeoutHoweverManyRequestsWait) {
    for (int i = 0; i < 80; ++i)
        submit(7, IB_PERFORMANCE_CLASS, true);
    exchange.run();
    EXPECT_EQ(results, std::vector<std::string>(80, "no answer"));
    EXPECT_EQ(std::pair(elapsed(), sent.size()), std::pair(Clock::duration(3s), size_t{8} * 3));

    nodes[7];
    EXPECT_EQ(ask(), "ok");
}

TEST_F(MadExchange, ALateReplyCountsUntilTheTimeoutAndNeverForTheNextRequest) {
    network = [&](const Sent& request) {
        if (sent.size() == 1)
            deliver(reply_to(request.packet), 2500ms);
        else if (sent.size() == 4)
            deliver(reply_to(request.packet), 3500ms);
    };
    EXPECT_EQ(ask(), "ok");
    EXPECT_EQ(elapsed(), 2500ms);
    EXPECT_EQ(ask(), "no answer");
    EXPECT_EQ(ask(), "no answer");
}

TEST_F(MadExchange, UnderLossRepeatsAndDisorderEachRequestEndsOnceWithItsOwnReply) {
    std::mt19937 random(1);
    std::set<std::uint64_t> answered;
    network = [&](const Sent& request) {
        for (auto copies = random() % 3; copies > 0; --copies) {
            const bool too_late = random() % 8 == 0;
            deliver(reply_to(request.packet), (too_late ? 3s : 0s) + random() % 900 * 1ms + 1ms);
            if (!too_late)
                answered.insert(request.packet.get(mad::kModifier));
        }
    };
    for (int i = 0; i < 3000; ++i)
        submit(1 + random() % 20);
    exchange.run();
    for (size_t number = 0; number < results.size(); ++number)
        ASSERT_EQ(results[number], answered.contains(number) ? "ok" : "no answer") << number;
    EXPECT_LT(answered.size(), results.size());
}

TEST_F(MadExchange, ABusyAgentIsAskedAgainAfterAPause) {
    network = [&](const Sent& request) { deliver(reply_to(request.packet, sent.size() == 5 ? 0 : 1), 0s); };
    EXPECT_EQ(ask(), "ok");
    EXPECT_EQ(elapsed(), 4 * 150ms);
    EXPECT_EQ(ask(), "busy");
    EXPECT_EQ(elapsed(), 4 * 150ms + 3s);
}

TEST_F(MadExchange, ARedirectionIsFollowedAndRemembered) {
    network = [&](const Sent& request) {
        deliver(request.to.lid == 7 ? redirection(request.packet, 9) : reply_to(request.packet));
    };
    EXPECT_EQ(ask(), "ok");
    EXPECT_EQ(ask(), "ok");
    ASSERT_EQ(sent.size(), 3U);
    EXPECT_EQ(sent[2].to, (mad::Address{9, 3, 0x123456, 0xabcdef01, 0x8002}));
}

TEST_F(MadExchange, ARedirectionThatHasGoneSilentIsForgotten) {
    network = [&](const Sent& request) {
        if (request.to.lid == 7)
            deliver(sent.size() == 1 ? redirection(request.packet, 9) : reply_to(request.packet));
    };
    submit(7, IB_PERFORMANCE_CLASS, true);
    exchange.run();
    EXPECT_EQ(results[0], "no answer");
    EXPECT_EQ(ask(), "ok");
}

TEST_F(MadExchange, AWrongReplyIsNamedAndNeverTakenForData) {
    const auto with = [&](const std::function<mad::Packet(mad::Packet)>& change,
                          mad::Arrival::Kind kind = mad::Arrival::Kind::reply) {
        network = [&](const Sent& request) { deliver(change(request.packet), 1ms, kind); };
        return ask();
    };
    const auto field = [](mad::Bits bits, unsigned value) {
        return [=](const mad::Packet& request) {
            mad::Packet reply = reply_to(request);
            reply.set(bits, value);
            return reply;
        };
    };
    EXPECT_EQ(with(field(mad::kStatus, 0x0c)), "not supported");
    EXPECT_EQ(with(field(mad::kStatus, 0x1c)), "rejected as invalid");
    EXPECT_EQ(with(field(mad::kStatus, 0x100)), "MAD status 0x0100");
    EXPECT_EQ(with(field(mad::kAttribute, 0x1d)), "the reply is about another attribute");
    EXPECT_EQ(with(field(mad::kMethod, 1)), "malformed reply");
    EXPECT_EQ(with(field(mad::kClass, 3)), "no answer");
    EXPECT_EQ(with(field(mad::kStatus, 0), mad::Arrival::Kind::truncated), "malformed reply");
    EXPECT_EQ(with(field(mad::kStatus, 0), mad::Arrival::Kind::lost), "no answer");
    EXPECT_EQ(with([](auto request) { return redirection(request, 0); }),
              "redirected to a GID, which is not supported");
    EXPECT_EQ(with([](auto request) { return redirection(request, 0xc001); }),
              "redirected to an invalid address");
    EXPECT_EQ(with([](auto request) { return redirection(request, 7); }), "redirected in a loop");
}

TEST_F(MadExchange, AfterAStopNothingMoreIsSent) {
    for (std::uint16_t lid = 1; lid <= 40; ++lid)
        submit(lid);
    exchange.run({.stop = [&] { return sent.size() == 5; }});
    EXPECT_EQ(results, std::vector<std::string>(40, "stopped"));
    EXPECT_EQ(std::pair(elapsed(), sent.size()), std::pair(Clock::duration(1s), size_t{5}));
}

} // namespace
} // namespace ibpma::test
