#include "networks/summaries.h"

#include "core/require.h"

namespace nsbi {
namespace {

// Larger first weights than usual. Narrow layers would otherwise shrink the summary until it had
// almost no effect on the loss, and so no gradient.
constexpr double kGain = 1.7;
// Places start so far apart that an element hears mostly its nearest neighbours.
constexpr double kPlaceGain = 8;

// The first of its kind has no number.
std::string numbered(const std::string& name, std::size_t k) {
  return k == 0 ? name : name + std::to_string(k + 1);
}

// Appends one summary, whose layers' names start alike.
class Summary {
 public:
  Summary(Builder& net, const SummarySpec& spec, std::size_t number)
      : net_(net), spec_(spec), prefix_(numbered("summary", number) + ".") {}

  ValueId of(ValueId x) {
    switch (spec_.kind) {
      case SummarySpec::kGru:
        return gru(x);
      case SummarySpec::kAttention:
        return attention(x);
      case SummarySpec::kImage:
        return image(x);
      default:
        return convolutions(x);
    }
  }

 private:
  ValueId layer(const std::string& name, ValueId x, int width,
                Activation activation = Activation::kIdentity, ValueId addend = kNoValue,
                double gain = kGain) {
    return net_.linear(prefix_ + name, x, {net_.dense(x, width), activation, addend, gain});
  }

  // The means of products are the sufficient statistics of many models.
  ValueId products(const std::string& name, ValueId x, int width) {
    const ValueId gate = layer(name + "gate", x, width, Activation::kSilu);
    return net_.multiply(gate, layer(name + "value", x, width));
  }

  // Serves sets too: with a kernel of one, each element is mapped by itself.
  ValueId convolutions(ValueId x) {
    // A set's layers are so thin that a smooth activation would take a fifth of their time.
    const Activation activation = spec_.kernel == 1 ? Activation::kRelu : Activation::kSilu;
    int lead = 0;
    for (std::size_t k = 0; k < spec_.hidden.size(); ++k) {
      const std::string name = "layer" + std::to_string(k + 1);
      const int spacing = 1 << k;
      ValueId earlier = kNoValue;
      for (int tap = 1; tap < spec_.kernel; ++tap) {
        earlier = layer(name + ".lag" + std::to_string(tap), net_.lag(x, tap * spacing),
                        spec_.hidden[k], Activation::kIdentity, earlier);
        lead += spacing;
      }
      const ValueId y = layer(name, x, spec_.hidden[k], activation, earlier);
      x = k > 0 && net_.width(x) == net_.width(y) ? net_.add(x, y) : y;
    }
    return net_.pool(products("", x, spec_.features), lead);
  }

  ValueId gru(ValueId x) {
    const int width = spec_.features;
    const ValueId state = net_.elements("state", width);
    const auto gate = [&](const std::string& name) {
      return layer(name + ".state", state, width, Activation::kSigmoid, layer(name, x, width));
    };
    const ValueId keep = gate("keep");
    // The units start with memories of different lengths.
    for (int j = 0; j < width; ++j) {
      net_.last_biases()[j] = 4.0F * static_cast<float>(j) / static_cast<float>(width) - 2;
    }
    const ValueId reset = gate("reset");
    const ValueId recalled = net_.multiply(reset, layer("new.state", state, width));
    const ValueId fresh = layer("new", x, width, Activation::kTanh, recalled);
    return net_.scan(net_.add(fresh, net_.multiply(keep, net_.subtract(state, fresh))), state);
  }

  ValueId attention(ValueId elements) {
    ValueId x = elements;
    for (std::size_t k = 0; k < spec_.hidden.size(); ++k) {
      const std::string name = "block" + std::to_string(k + 1);
      const int width = spec_.hidden[k];
      const int columns = spec_.heads * kHeadPlaces;
      const ValueId learned = k == 0 ? kNoValue : layer(name + ".moves", x, columns);
      const ValueId places =
          layer(name + ".places", elements, columns, Activation::kIdentity, learned, kPlaceGain);
      // A block adds up several terms, so each starts at the usual size.
      const auto term = [&](const char* part, ValueId from, int to, Activation activation,
                            ValueId addend = kNoValue) {
        return layer(name + part, from, to, activation, addend, 1);
      };
      const ValueId values = term(".values", x, spec_.heads * kHeadValues, Activation::kIdentity);
      const ValueId heard = net_.attend(places, values);
      const ValueId own = term(".own", x, width, Activation::kIdentity);
      x = term(".heard", heard, width, Activation::kSilu, own);
      x = net_.add(x, term(".mix", x, width, Activation::kSilu));
    }
    return net_.pool(products("", x, spec_.features), 0);
  }

  ValueId image(ValueId x) {
    for (std::size_t k = 0; k < spec_.hidden.size(); ++k) {
      const std::string name = "layer" + std::to_string(k + 1);
      const ValueId patches = net_.patches(x, spec_.kernel);
      x = k == 0 ? products(name + ".", patches, spec_.hidden[k])
                 : layer(name, patches, spec_.hidden[k], Activation::kSilu);
    }
    return net_.pool(products("", x, spec_.features), 0);
  }

  Builder& net_;
  const SummarySpec& spec_;
  std::string prefix_;
};

}  // namespace

std::vector<ValueId> summaries(Builder& net, const std::vector<SummarySpec>& specs,
                               const std::vector<int>& columns) {
  require(specs.size() == columns.size(), "the embeddings do not match the sequences");
  std::vector<ValueId> values;
  for (std::size_t k = 0; k < specs.size(); ++k) {
    const ValueId elements = net.elements(numbered("elements", k), columns[k]);
    values.push_back(Summary(net, specs[k], k).of(elements));
  }
  return values;
}

ValueId add_summaries(Builder& net, const std::string& name, ValueId sum,
                      const std::vector<ValueId>& summaries) {
  for (std::size_t k = 0; k < summaries.size(); ++k) {
    sum = net.linear(numbered(name + ".summary", k), summaries[k],
                     {net.dense(summaries[k], net.width(sum)), Activation::kIdentity, sum});
  }
  return sum;
}

}  // namespace nsbi
