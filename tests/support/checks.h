#pragma once

#include <QString>
#include <QTest>
#include <functional>
#include <string>

namespace tidemark::testing {

/// The message of the InputError that `work` throws; empty if it throws none.
std::string rejection_of(const std::function<void()>& work);

inline QString as_text(const QString& text) {
    return text;
}

inline QString as_text(const std::string& text) {
    return QString::fromStdString(text);
}

inline QString as_text(const char* text) {
    return text;
}

}  // namespace tidemark::testing

#define VERIFY_CONTAINS(text, part)                                                     \
    do {                                                                                \
        const QString whole_text = tidemark::testing::as_text(text);                    \
        const QString wanted_text = tidemark::testing::as_text(part);                   \
        QVERIFY2(whole_text.contains(wanted_text),                                      \
                 qPrintable("expected «" + wanted_text + "» in «" + whole_text + "»")); \
    } while (false)

#define VERIFY_REJECTS(statement, part) \
    VERIFY_CONTAINS(tidemark::testing::rejection_of([&] { statement; }), part)
