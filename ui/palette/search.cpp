#include "ui/palette/search.h"

#include <QApplication>
#include <QHeaderView>
#include <QKeyEvent>
#include <QLabel>
#include <QLineEdit>
#include <QScreen>
#include <QTreeWidget>
#include <QVBoxLayout>
#include <array>
#include <map>

#include "engine/blocks/catalogue.h"
#include "ui/theme/icons.h"
#include "ui/theme/labels.h"
#include "ui/theme/text.h"
#include "ui/theme/theme.h"

namespace tidemark::ui {

namespace {

constexpr int max_matches = 200;

/// What PyTorch and Keras call a type of block. A '#' stands for each number of axes.
QStringList aliases_of(const std::string& type) {
    const std::map<std::string, QString> known{
        {"dense", "linear lazylinear fc"},
        {"conv", "conv#d"},
        {"conv_transpose", "convtranspose#d conv#dtranspose deconv"},
        {"depthwise_conv", "depthwiseconv#d"},
        {"batch_norm", "bn batchnorm#d batchnormalization"},
        {"group_norm", "gn groupnormalization"},
        {"layer_norm", "ln layernormalization"},
        {"instance_norm", "instancenorm#d"},
        {"attention", "multiheadattention mha sdpa"},
        {"scale", "layerscale"},
        {"pad", "zeropad#d zeropadding#d"},
        {"crop", "centercrop cropping#d"},
        {"activation", "relu"},
        {"max_pool", "maxpool#d maxpooling#d"},
        {"avg_pool", "avgpool#d averagepooling#d"},
        {"global_avg_pool", "gap adaptiveavgpool#d globalaveragepooling#d"},
        {"upsample", "interpolate upsampling#d"},
        {"space_to_depth", "pixelunshuffle"},
        {"depth_to_space", "pixelshuffle"},
        {"reshape", "view unflatten"},
        {"permute", "transpose"},
        {"concat", "cat concatenate"},
        {"group", "sequential"},
        {"lstm1", "lstm"},
        {"output", "loss"}};
    QStringList aliases{qt(type).remove('_')};
    for (const QString& name :
         (known.contains(type) ? known.at(type) : QString()).split(' ', Qt::SkipEmptyParts)) {
        for (const char* axes : {"1", "2", "3"}) {
            aliases << QString(name).replace('#', axes);
        }
    }
    aliases.removeDuplicates();
    return aliases;
}

class SearchPopup final : public QFrame {
public:
    SearchPopup(QWidget* parent, const QString& prompt, std::vector<SearchEntry> entries,
                std::function<void(std::size_t)> choose)
        : QFrame(parent, Qt::Popup),
          entries_(std::move(entries)),
          choose_(std::move(choose)),
          field_(new QLineEdit),
          nothing_(make_no_match_label()),
          list_(new QTreeWidget) {
        setObjectName("search_popup");
        setAttribute(Qt::WA_DeleteOnClose);
        resize(380, 290);
        field_->setPlaceholderText(prompt);
        field_->setAccessibleName(prompt);
        list_->setAccessibleName(tr("Matches"));
        list_->setColumnCount(2);
        list_->setHeaderHidden(true);
        list_->setRootIsDecorated(false);
        list_->setFocusPolicy(Qt::NoFocus);
        list_->setColumnWidth(0, 204);
        auto* layout = new QVBoxLayout(this);
        layout->setContentsMargins(6, 6, 6, 6);
        layout->addWidget(field_);
        layout->addWidget(nothing_);
        layout->addWidget(list_);
        connect(field_, &QLineEdit::textChanged, this, &SearchPopup::show_matches);
        connect(list_, &QTreeWidget::itemClicked, this, &SearchPopup::choose_current);
        show_matches();
        field_->setFocus();
    }

protected:
    void keyPressEvent(QKeyEvent* event) override {
        const int key = event->key();
        if (key == Qt::Key_Return || key == Qt::Key_Enter) {
            choose_current();
        } else if (key == Qt::Key_Up || key == Qt::Key_Down) {
            const int row = list_->currentIndex().row() + (key == Qt::Key_Up ? -1 : 1);
            if (QTreeWidgetItem* item = list_->topLevelItem(row)) {
                list_->setCurrentItem(item);
            }
        } else {
            QFrame::keyPressEvent(event);
        }
    }

private:
    void show_matches() {
        std::vector<std::pair<int, std::size_t>> matches;
        for (std::size_t index = 0; index < entries_.size(); ++index) {
            if (const auto rank = match_rank(entries_[index], field_->text())) {
                matches.emplace_back(*rank, index);
            }
        }
        std::ranges::sort(matches);
        matches.resize(std::min<std::size_t>(matches.size(), max_matches));
        list_->clear();
        for (const auto& [rank, index] : matches) {
            const SearchEntry& entry = entries_[index];
            auto* item = new QTreeWidgetItem(list_, {entry.title, entry.detail});
            item->setIcon(0, entry.icon);
            item->setToolTip(0, tooltip(entry.help));
            item->setForeground(1, Theme::of(QApplication::palette()).muted);
            item->setData(0, Qt::UserRole, qulonglong{index});
        }
        list_->setCurrentItem(list_->topLevelItem(0));
        nothing_->setVisible(matches.empty());
    }

    void choose_current() {
        if (const QTreeWidgetItem* item = list_->currentItem()) {
            close();
            choose_(item->data(0, Qt::UserRole).toULongLong());
        }
    }

    std::vector<SearchEntry> entries_;
    std::function<void(std::size_t)> choose_;
    QLineEdit* field_;
    QLabel* nothing_;
    QTreeWidget* list_;
};

}  // namespace

SearchEntry search_entry(const Preset& preset) {
    // Only a plain block answers to its bare type, so that "conv" finds the convolution first.
    const Block* block = find_block(preset.node.type);
    const bool is_plain = block != nullptr && block->title == preset.title;
    return {qt(preset.title),
            qt(preset.section),
            qt(preset.node.type) + (is_plain ? "" : " " + qt(preset.node.id)),
            swatch(Theme::of(QApplication::palette()).color_of(preset.kind)),
            qt(preset.help),
            is_plain ? aliases_of(preset.node.type)
                     : QStringList{qt(preset.title).toLower().remove(' ')}};
}

std::optional<int> match_rank(const SearchEntry& entry, const QString& query) {
    const QString wanted = query.simplified().toLower();
    const QString title = entry.title.toLower();
    const QString all =
        (QStringList{title, entry.detail, entry.keywords} + entry.aliases).join(' ').toLower();
    if (entry.aliases.contains(QString(wanted).remove('_'))) {
        return 0;
    }
    if (!std::ranges::all_of(wanted.split(' '),
                             [&](const QString& word) { return all.contains(word); })) {
        return std::nullopt;
    }
    const std::array tests{title == wanted || entry.keywords.toLower() == wanted,
                           title.startsWith(wanted), title.contains(wanted)};
    return static_cast<int>(std::ranges::find(tests, true) - tests.begin());
}

QLabel* make_no_match_label() {
    QLabel* label = make_label(Tone::muted, QObject::tr("Nothing matches."));
    label->setObjectName("no_match");
    label->hide();
    return label;
}

void pop_up_search(QWidget* parent, QPoint global, const QString& prompt,
                   std::vector<SearchEntry> entries, std::function<void(std::size_t)> choose) {
    auto* popup = new SearchPopup(parent, prompt, std::move(entries), std::move(choose));
    const QRect screen = parent->screen()->availableGeometry();
    popup->move(std::max(screen.left(), std::min(global.x(), screen.right() - popup->width())),
                std::max(screen.top(), std::min(global.y(), screen.bottom() - popup->height())));
    popup->show();
}

}  // namespace tidemark::ui
