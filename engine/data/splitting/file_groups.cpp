#include "engine/data/splitting/file_groups.h"

#include <QRegularExpression>

#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {

void group_files(SplitScan& found, const Samples& samples, const std::string& pattern) {
    if (!samples.file) {
        reject("'group' needs a table's column or the names of files, and this data has neither");
    }
    const QRegularExpression expression(QString::fromStdString(pattern));
    if (!expression.isValid()) {
        reject("'group' is no regular expression: {}", expression.errorString().toStdString());
    }
    found.samples.update_each([&](ScannedSample& sample) {
        const std::string name = samples.name(sample.index);
        const QString subject = expression.match(QString::fromStdString(name))
                                    .captured(std::min(expression.captureCount(), 1));
        if (subject.isEmpty()) {
            reject("'group' is {}, which finds nothing in {}", in_quotes(pattern), in_quotes(name));
        }
        sample.identity.subject = hash_of(subject.toStdString());
    });
}

}  // namespace tidemark
