tilewright_test(model tilewright_model tilewright_sim)
target_sources(model_test PRIVATE ../sim/difference.cpp)
